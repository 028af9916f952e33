/* The tasks as a flow graph of TBB's, which is built once. */

#include <deque>
#include <oneapi/tbb/flow_graph.h>
#include <vector>

#include "rivals.h"

namespace
{

using Message = tbb::flow::continue_msg;
using Node = tbb::flow::continue_node<Message>;

struct State
{
  tbb::flow::graph graph;
  std::deque<Node> nodes;
  std::vector<Node *> roots;
};

gpointer
open_tbb (const Tasks *tasks)
{
  auto *state = new State;

  for (const Task *task = tasks->tasks; task < tasks->tasks + tasks->n_tasks; task++)
    {
      Node &node = state->nodes.emplace_back (state->graph, [=] (const Message &) { run_task (tasks, task); });

      for (guint32 i = 0; i < task->n_predecessors; i++)
        tbb::flow::make_edge (state->nodes[task->predecessors[i]], node);
      if (task->n_predecessors == 0)
        state->roots.push_back (&node);
    }
  return state;
}

void
close_tbb (gpointer state)
{
  delete static_cast<State *> (state);
}

void
run_tbb (gpointer state)
{
  for (Node *root : static_cast<State *> (state)->roots)
    root->try_put (Message ());
  static_cast<State *> (state)->graph.wait_for_all ();
}

}

const Rival tbb_rival = { "TBB", open_tbb, close_tbb, run_tbb };
