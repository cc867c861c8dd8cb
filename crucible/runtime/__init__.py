"""Runs strategies: the coroutine scheduler, the cost meter, replay and dry runs. It calls no engine or grader."""
