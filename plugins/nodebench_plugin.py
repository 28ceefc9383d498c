"""A link from each task to its MLflow runs, and a Reports page in Airflow's UI."""

from airflow.plugins_manager import AirflowPlugin
from airflow.serialization.definitions.operatorlink import XComOperatorLink

from nodebench.airflow import jobs, reports_page


class NodebenchPlugin(AirflowPlugin):
    name = "nodebench"
    global_operator_extra_links = [XComOperatorLink(name="MLflow runs", xcom_key=jobs.MLFLOW_URL)]
    fastapi_apps = [{"name": "nodebench", "app": reports_page.app, "url_prefix": jobs.PAGES}]
    # Not an external view: the frame that Airflow puts around one cannot open a link to MLflow.
    react_apps = [
        {
            "name": "Reports",
            "bundle_url": f"{jobs.PAGES}/frame.js",
            "url_route": "reports",
            "destination": "nav",
        }
    ]
