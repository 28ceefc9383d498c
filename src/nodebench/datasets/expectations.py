"""Great Expectations decides whether a table meets our rules and the user's own suite."""

from string import Template
from typing import Any

from nodebench.datasets.options import named_columns
from nodebench.datasets.records import listed, quoted
from nodebench.datasets.rules import ROWS_KEPT, Check, Outcome, Rule
from nodebench.errors import NodebenchError

RESULTS = {"result_format": {"result_format": "SUMMARY", "partial_unexpected_count": ROWS_KEPT}}


def outcomes(check: Check) -> list[Outcome]:
    from great_expectations.core.batch import Batch
    from great_expectations.execution_engine import PandasExecutionEngine
    from great_expectations.validator.validator import Validator

    # A data source would spend longer on a fingerprint of the rows than the validator does on checking them.
    validator = Validator(PandasExecutionEngine(), batches=[Batch(data=check.frame)])
    validator.metrics_calculator.show_progress_bars = False
    asked: list[Rule | dict[str, Any]] = [*check.rules, *check.suite]
    expectations = [_expectation(check, one, number) for number, one in enumerate(asked)]
    results = validator.graph_validate([expectation.configuration for expectation in expectations], RESULTS)
    results.sort(key=lambda result: result.expectation_config.meta["number"])

    found = []
    for one, expectation, result in zip(asked, expectations, results, strict=True):
        count = result.result.get("unexpected_count") or 0
        positions = result.result.get("partial_unexpected_index_list") or []
        if isinstance(one, Rule):
            found.append(check.outcome(one, bool(result.success), count, positions))
            continue
        statement, columns = _statement(expectation), named_columns(one)
        found.append(
            Outcome(
                f"Your suite: {statement}",
                expectation.expectation_type,
                bool(result.success),
                ""
                if result.success
                else f"your suite says that {statement}{_finding(check, columns, result)}",
                count,
                check.cells(positions, [*check.shown, *(name for name in columns if name in check.frame)]),
                only_warns=one.get("severity", "critical").lower() != "critical",
            )
        )
    return found


def _expectation(check: Check, asked: Rule | dict[str, Any], number: int) -> Any:
    from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

    fields = asked.expectation() if isinstance(asked, Rule) else asked
    kind, arguments = fields.get("type", fields.get("expectation_type")), dict(fields.get("kwargs", {}))
    # Ids and labels are text, though a suite may list them as numbers.
    column = check.frame.get(arguments.get("column"))
    if column is not None and column.dtype == "str" and isinstance(arguments.get("value_set"), list):
        arguments["value_set"] = [str(value) for value in arguments["value_set"]]
    try:
        return ExpectationConfiguration(str(kind), arguments, meta={"number": number}).to_domain_obj()
    except Exception as error:  # It raises several types for a wrong name or argument.
        problem = " ".join(str(error).split())
        raise NodebenchError(
            f"The suite for the {check.name} has a bad expectation, {kind}: {problem}"
        ) from None


def _statement(expectation: Any) -> str:
    """The library's own sentence for an expectation."""
    if expectation.description:
        return str(expectation.description).rstrip(".")
    expectation.render()
    sentence = expectation.rendered_content[0].value
    values = {name: parameter["value"] for name, parameter in (sentence.params or {}).items()}
    text = Template(sentence.template or expectation.expectation_type).safe_substitute(values)
    return text.rstrip(". ")


def _finding(check: Check, columns: list[str], result: Any) -> str:
    if absent := [name for name in columns if name not in check.frame]:
        return f", but there is no column {quoted(absent[0])}. There are {listed(map(quoted, check.frame))}"
    reports = [result.exception_info, *result.exception_info.values()]
    messages = [
        one["exception_message"] for one in reports if isinstance(one, dict) and one.get("raised_exception")
    ]
    if messages:
        return f", which could not be checked: {str(messages[0]).rstrip('.')}"
    observed = result.result.get("observed_value")
    return "" if observed is None else f"; found {str(observed)[:200]}"
