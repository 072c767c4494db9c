"""The built-in packs, rules and graders: plugins like anyone else's."""
