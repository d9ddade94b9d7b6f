"""One plan as text, for `plan` and `report`."""

from mockdynamo.advice.costs import dollars, percent
from mockdynamo.advice.planning.plans import Plan
from mockdynamo.cli.terminal import say, say_heading, say_table, say_wrapped


def say_plan(title: str, plan: Plan) -> None:
    say_heading(title)
    say_wrapped(plan.verdict)
    say("")
    rows = [
        (
            f"{'*' if option is plan.choice else ' '} {option.label}",
            option.settings,
            dollars(option.monthly_cost),
            percent(option.throttled_share),
        )
        for option in plan.options
    ]
    say_table(["  Option", "Settings"], ["A month", "Throttled"], rows)
    say("")
    for sentence in (plan.summary, *plan.notes):
        say_wrapped(sentence, bullet="- ")
