"""The function that builds the evidence for each type of detection. A type without one shows the runs that it names."""

from functools import singledispatch

from runtally.analysis.findings.configured_checks import LimitViolation, NoNewData, UncapturedRuns
from runtally.analysis.findings.failed_runs import FailedRuns
from runtally.analysis.findings.incomplete_data import (
    InputProblems,
    MissingSubagents,
    UnpricedRequests,
    UnreadableInputs,
)
from runtally.analysis.findings.missing_runs import MissedRuns, StaleActivity
from runtally.analysis.findings.overspending import BudgetOverrun
from runtally.analysis.findings.regressions import ColdStartGrowth, ShiftedRuns
from runtally.analysis.findings.runaway_runs import RunawayRuns
from runtally.analysis.findings.schema_drift import SchemaDrift
from runtally.analysis.findings.spend_spikes import HighSpend
from runtally.analysis.findings.stale_lakes import StaleLake
from runtally.analysis.findings.tool_failures import FailingTool
from runtally.report.evidence import inputs, runs, spend

build_evidence = singledispatch(runs.build_named_run_evidence)
build_evidence.register(FailedRuns, runs.build_failure_evidence)
build_evidence.register(MissedRuns | UncapturedRuns, runs.build_missed_run_evidence)
build_evidence.register(StaleActivity | NoNewData, runs.build_inactivity_evidence)
build_evidence.register(RunawayRuns, runs.build_runaway_evidence)
build_evidence.register(ShiftedRuns, runs.build_shift_evidence)
build_evidence.register(ColdStartGrowth, runs.build_cold_start_evidence)
build_evidence.register(HighSpend, spend.build_high_spend_evidence)
build_evidence.register(BudgetOverrun, spend.build_budget_evidence)
build_evidence.register(LimitViolation, spend.build_limit_evidence)
build_evidence.register(FailingTool, inputs.build_tool_evidence)
build_evidence.register(MissingSubagents, inputs.build_subagent_evidence)
build_evidence.register(UnpricedRequests, inputs.build_unpriced_evidence)
build_evidence.register(InputProblems, inputs.build_invalid_line_evidence)
build_evidence.register(UnreadableInputs, inputs.build_unreadable_input_evidence)
build_evidence.register(SchemaDrift, inputs.build_drift_evidence)
build_evidence.register(StaleLake, inputs.build_stale_lake_evidence)
