"""The code blocks of the README and the docs."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "docs/examples"
_TOPICS = ["environments", "mcp", "protocol", "python-api", "server", "training"]
PAGES = ["README.md", *(f"docs/{topic}.md" for topic in _TOPICS)]

_SERVER = re.compile(r"(?:localhost|127\.0\.0\.1):7860")


@dataclass
class Snippet:
    """A whole program. A line that ends in `# -> text` promises a line of output."""

    place: str
    code: str

    def __str__(self):
        return self.place

    @property
    def trains(self):
        return bool(re.search(r"^(from|import) (trl|torch|transformers)\b", self.code, re.M))

    @property
    def needs_server(self):
        return bool(_SERVER.search(self.code))

    @property
    def promised(self):
        return re.findall(r"# -> (.*)", self.code)

    def aimed_at(self, server):
        return _SERVER.sub(server.url.removeprefix("http://"), self.code)


def snippets(language="python", pages=PAGES):
    found = []
    for page in pages:
        text = (ROOT / page).read_text(encoding="utf-8")
        for block in re.finditer(rf"^```{language}\n(.*?)^```$", text, re.M | re.S):
            line = text.count("\n", 0, block.start()) + 1
            found.append(Snippet(f"{page}:{line}", block[1]))
    return found
