"""The teaching application: a learner locks a prediction, an experiment runs, and its output reweights hypotheses."""
