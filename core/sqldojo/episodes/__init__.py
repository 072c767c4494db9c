"""Tasks, packs, rules, graders, and the kernel that joins them into episodes."""
