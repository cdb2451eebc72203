"""Plan with hidden state: bounds on the value of beliefs, and a policy graph that earns the lower one."""
