"""The Train workspace starts retraining runs and shows their results."""
