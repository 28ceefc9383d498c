"""A Reports page in Airflow's UI, and a check that fails a run whose pool is missing."""

from airflow.plugins_manager import AirflowPlugin

from nodebench.airflow import jobs, pages, pool_guard


class NodebenchPlugin(AirflowPlugin):
    name = "nodebench"
    listeners = [pool_guard]
    fastapi_apps = [{"name": "nodebench", "app": pages.app, "url_prefix": jobs.PAGES}]
    # Not an external view: the frame that Airflow puts around one cannot open a link to MLflow.
    react_apps = [
        {
            "name": "Reports",
            "bundle_url": f".{jobs.PAGES}/static/frame.js",
            "url_route": "reports",
            "destination": "nav",
        }
    ]
