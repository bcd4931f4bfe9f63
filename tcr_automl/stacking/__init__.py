"""From the chosen members to a model: measures the leader, trains and confirms the members, and stacks them."""
