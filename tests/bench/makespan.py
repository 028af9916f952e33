#!/usr/bin/env python3
"""Compares the planner's makespans on small random graphs with the optima that OR-Tools' CP-SAT proves."""

import argparse
import random
from statistics import mean

from ortools.sat.python import cp_model
from planner_support import plan


def invent(seed):
    """Costs by node and device, and edges with their transfer times."""
    rng = random.Random(seed)
    n_nodes, n_devices = rng.randint(10, 30), rng.randint(2, 4)
    spread, transfer_share = rng.choice([0.1, 0.5, 1.0]), rng.choice([0.1, 1, 2, 5])
    reach = rng.choice([5, 10, 30])
    means = [rng.randint(5, 45) for _ in range(n_nodes)]
    costs = [[round(cost * rng.uniform(1 - spread / 2, 1 + spread / 2)) for _ in range(n_devices)] for cost in means]
    edges = {(source, node): 1 + round(rng.uniform(0, 50 * transfer_share))
             for node in range(1, n_nodes) for source in rng.choices(range(node)[-reach:], k=rng.randint(0, 3))}
    return costs, edges


def solve_exactly(costs, edges, seconds):
    """A lower bound, and whether it is the optimum."""
    model = cp_model.CpModel()
    horizon = sum(row[0] for row in costs)
    devices = range(len(costs[0]))
    starts = [model.NewIntVar(0, horizon, "") for _ in costs]
    chosen = [[model.NewBoolVar("") for _ in devices] for _ in costs]
    ends = [start + sum(cost * on for cost, on in zip(row, ons)) for start, row, ons in zip(starts, costs, chosen)]
    makespan = model.NewIntVar(0, horizon, "")
    for ons, end in zip(chosen, ends):
        model.AddExactlyOne(ons)
        model.Add(makespan >= end)
    for device in devices:
        model.AddNoOverlap(model.NewOptionalFixedSizeIntervalVar(start, row[device], ons[device], "")
                           for start, row, ons in zip(starts, costs, chosen))
        model.Add(makespan >= sum(row[device] * ons[device] for row, ons in zip(costs, chosen)))
    for (source, target), delay in edges.items():
        model.Add(starts[target] >= ends[source])
        for device in devices:
            apart = [chosen[source][device], chosen[target][device].Not()]
            model.Add(starts[target] >= ends[source] + delay).OnlyEnforceIf(apart)
    model.Minimize(makespan)

    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = seconds
    solver.parameters.num_workers = 4
    is_optimal = solver.Solve(model) == cp_model.OPTIMAL
    return solver.BestObjectiveBound(), is_optimal


def solve_with_gsched(costs, edges, effort):
    nodes = [{"reads": [str(edge) for edge in edges if edge[1] == node], "writes": [str(edge) for edge in edges if edge[0] == node],
              "cost_us": {f"p{device}": cost for device, cost in enumerate(row)}} for node, row in enumerate(costs)]
    return plan({str(edge): delay for edge, delay in edges.items()}, nodes, len(costs[0]), effort)["makespan_us"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--seconds", type=float, default=5, help="for each proof")
    parser.add_argument("--effort", default="default")
    options = parser.parse_args()

    ratios = []
    for seed in range(options.count):
        problem = invent(seed)
        bound, is_optimal = solve_exactly(*problem, options.seconds)
        if is_optimal:
            ratios.append(solve_with_gsched(*problem, options.effort) / bound)
    print(f"{len(ratios)} of {options.count} optima proved; gsched takes {mean(ratios):.3f} times as long on average, "
          f"{min(ratios):.3f} at best and {max(ratios):.3f} at worst")


if __name__ == "__main__":
    main()
