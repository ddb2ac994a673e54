"""A table made ready for any method: its columns' roles and its prepared numbers."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from shoal.analysis.preparation import Prepared
from shoal.analysis.prepare import Plan, plan_preparation
from shoal.analysis.profiles import category_codes
from shoal.analysis.request import Request
from shoal.analysis.roles import Decision, decide_roles
from shoal.errors import ShoalError
from shoal.estimators.base import threaded
from shoal.progress import report
from shoal.tables import Table
from shoal.tables.table import counted


@dataclass
class Study:
    """What every fit starts from."""

    table: Table
    decisions: list[Decision]
    plan: Plan
    prepared: Prepared

    @classmethod
    @threaded
    def of(cls, table: Table, request: Request, decisions: list[Decision] | None = None) -> "Study":
        report("preparing")
        decisions = decisions or decide_roles(table, request)
        plan = plan_preparation(table, decisions, request)
        prepared = plan.preparation.apply(table)
        wanted = request.n_clusters if isinstance(request.n_clusters, int | np.integer) else 1
        if (usable := len(prepared.X)) < wanted:
            lacking = "" if usable == table.n_rows else " with more than half of the features"
            raise ShoalError(
                f"Cannot make {counted(int(wanted), 'cluster')}: {table.name} has "
                f"{counted(usable, 'row')}{lacking}."
            )
        return cls(table, decisions, plan, prepared)

    @property
    def label(self) -> str | None:
        return next((decision.name for decision in self.decisions if decision.is_label), None)

    def classes(self, labels: np.ndarray) -> np.ndarray:
        """The usable rows' classes by the --label, or else these `labels`."""
        if self.label is None:
            return labels
        return category_codes(self.table, self.label)[0][self.prepared.usable]


def preparation_summary(study: Study) -> dict[str, Any]:
    plan, (_, usable, gaps), codes = study.plan, study.prepared, defaultdict(list)
    for decision in study.decisions:
        if decision.profile.code is not None:
            codes[f"{decision.profile.code:.10g}"].append(decision.name)
    return {
        "scale": plan.scale,
        "scale_reason": plan.scale_reason,
        "missing_codes": dict(codes),
        "strays": plan.strays,
        "rows_filled": int(np.count_nonzero(gaps[usable])),
        "rows_unassigned": int(np.count_nonzero(~usable)),
        "notes": plan.notes,
    }


def inspect_table(table: Table, request: Request) -> dict[str, Any]:
    """How the table was read and would be prepared. A table that cannot be has a "problem"."""
    decisions, preparation, problem = decide_roles(table, request), None, None
    try:
        preparation = preparation_summary(Study.of(table, request, decisions))
    except ShoalError as error:
        problem = str(error)
    columns = [decision.as_json(table.n_rows) for decision in decisions]
    found = {"source": table.name, "rows": table.n_rows, "columns": columns, "reading": table.notes}
    return found | {"preparation": preparation, "problem": problem}
