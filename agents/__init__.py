"""What runs any member of a crew: agents, steps, tools, budgets and remote agents."""
