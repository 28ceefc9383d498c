"""What runs inside Airflow: the DAGs' forms and tasks, and the Reports page."""
