"""From targets and predictions to a decision. Nothing here knows an engine or trains a model."""
