FROM python:3.11-slim

# Hugging Face Spaces run a container as user 1000.
RUN useradd --create-home --uid 1000 dojo
USER 1000
WORKDIR /home/dojo

COPY --chown=1000 pyproject.toml README.md LICENSE source/
COPY --chown=1000 core source/core
COPY --chown=1000 packs source/packs
COPY --chown=1000 adapters source/adapters
RUN python -m venv venv && venv/bin/pip install --no-cache-dir ./source

ENV HOME=/home/dojo PATH=/home/dojo/venv/bin:$PATH
EXPOSE 7860
HEALTHCHECK CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:7860/health')"]
CMD ["sqldojo", "serve", "--host", "0.0.0.0", "--port", "7860"]
