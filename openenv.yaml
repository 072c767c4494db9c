spec_version: 1
name: sqldojo
version: 0.1.0
type: space
runtime: starlette
app: sqldojo_adapters.server:app
port: 7860
validation:
  reward:
    range: [-0.1, 1.0]
    oracle_tolerance: 0.0
    floor_margin: 0.1
  resources:
    cpu: 2.0
    memory_mb: 1024
    disk_mb: 512
    episode_timeout_s: 60.0
  capabilities:
    verifier:
      kind: reward_channel
  types:
    tags: [sql, text-to-sql, debugging]
