"""Run the whole analysis of one report."""

from dataclasses import dataclass

from runtally.analysis.checks import FiredCheck, list_fired_checks
from runtally.analysis.context import AnalysisContext
from runtally.analysis.findings.finding import Finding
from runtally.analysis.findings.rules import detect_findings, rank_findings
from runtally.analysis.replay.replayer import Replayer
from runtally.analysis.savings import Plan, build_plan
from runtally.analysis.waste import Waste, find_waste
from runtally.concurrency import run_concurrently


@dataclass(frozen=True)
class Analysis:
    context: AnalysisContext  # Also has the trends, the cold start changes and the budgets.
    findings: list[Finding]  # By rank.
    fired_checks: list[FiredCheck]
    plan: Plan
    wastes: list[Waste]


def run_analysis(context: AnalysisContext, replayer: Replayer) -> Analysis:
    findings, plan = run_concurrently(lambda: detect_findings(context), lambda: build_plan(context, replayer))
    return Analysis(
        context, rank_findings(context, findings), list(list_fired_checks(context, findings)), plan, find_waste(context)
    )
