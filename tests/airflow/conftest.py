import atexit
import os
import shutil
import tempfile

# Importing Airflow writes into its home, which must not be the user's own.
os.environ["AIRFLOW_HOME"] = tempfile.mkdtemp(prefix="nodebench-airflow-")
atexit.register(shutil.rmtree, os.environ["AIRFLOW_HOME"], ignore_errors=True)
