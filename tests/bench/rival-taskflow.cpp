/* The tasks as a graph of Taskflow's, which is built once. */

#include <taskflow/taskflow.hpp>

#include "rivals.h"

namespace
{

struct State
{
  tf::Executor executor;
  tf::Taskflow graph;
};

gpointer
open_taskflow (const Tasks *tasks)
{
  auto *state = new State{ tf::Executor (tasks->n_threads), {} };
  std::vector<tf::Task> nodes;

  for (const Task *task = tasks->tasks; task < tasks->tasks + tasks->n_tasks; task++)
    {
      nodes.push_back (state->graph.emplace ([=] { run_task (tasks, task); }));
      for (guint32 i = 0; i < task->n_predecessors; i++)
        nodes.back ().succeed (nodes[task->predecessors[i]]);
    }
  return state;
}

void
close_taskflow (gpointer state)
{
  delete static_cast<State *> (state);
}

void
run_taskflow (gpointer state)
{
  static_cast<State *> (state)->executor.run (static_cast<State *> (state)->graph).wait ();
}

}

const Rival taskflow_rival = { "Taskflow", open_taskflow, close_taskflow, run_taskflow };
