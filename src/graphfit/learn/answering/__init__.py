"""From a learner's scores to answers, with their confidence, intervals and explanations."""
