from sqldojo import Attempt, Grade, Grader, Task


def length(sql: str) -> int:
    return len("".join(sql.split()).rstrip(";"))


def par(task: Task) -> int:
    return int(task.extra.get("par", length(task.reference)))


class Brevity(Grader):
    name = "brevity"
    description = "0 for a wrong query, 1 for a right one within par, and down to 0.5 for a longer one."

    async def grade(self, attempt: Attempt) -> Grade:
        comparison = await attempt.compare()
        score, reason = 0.0, comparison.reason
        if comparison.correct:
            used, allowed = length(attempt.sql), par(attempt.task)
            score = round(0.5 + 0.5 * min(1, allowed / used), 4)
            reason = f"Correct in {used} characters. Par is {allowed}."
        return Grade(
            correct=comparison.correct,
            score=score,
            reason=reason,
            result=comparison.result,
            strength=comparison.strength,
            weak=comparison.weak,
        )
