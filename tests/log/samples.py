from sqldojo_adapters.log import EpisodeSummary, LoggedEpisode, Play


def episode(name, play=None, **fields):
    summary = EpisodeSummary(
        finished_at="2026-01-01T00:00:00.000+00:00",
        episode_id=str(name),
        pack="quiz",
        pack_version="1",
        rules="sql_arena",
        seed=0,
        **{"task_id": "quiz/over-1"} | fields,
    )
    return LoggedEpisode(summary, play or Play())
