"""What the MLflow UI shows of a store, and the server that shows it."""
