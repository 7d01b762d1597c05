"""Test-time RL of the rule policy, beside the frozen policy at about the same core-seconds."""

from layout import named, percents, seconds_a_task, table
from measuring import Row

from recipes.heldout import on_tests

_POLICY = "experiment=rules_policy env.scenario.name=Mini-untouched"
WAYS = {
    "Test-time RL, and then up to 32 episodes": f"{_POLICY} agent=finetune",
    "Frozen, 384 episodes": f"{_POLICY} evaluation.samples=384 env.stop_at_confidence=null",
}
TABLES = {
    "fine_tuning": on_tests(
        "Test-time RL, beside more episodes of the frozen policy",
        dict.fromkeys(WAYS.values(), range(1)),
    )
}


def fine_tuning(rows: list[Row]) -> str:
    return table(
        {
            "The rule policy, with hand-made features": name,
            "Mini-untouched": percents(runs),
            "Core-seconds a task": f"{seconds_a_task(runs):.2f}",
        }
        for name, runs in named(WAYS, rows).items()
    )
