// Starting a run of a DAG and following it, through Airflow's REST API.
import { airflow, api } from "./calls.js";

const path = (run) => `dags/${run.dag_id}/dagRuns/${encodeURIComponent(run.dag_run_id)}`;
const pause = (seconds) => new Promise((resume) => setTimeout(resume, seconds * 1000));

export const address = (run) => `${airflow}/${path(run).replace("/dagRuns/", "/runs/")}`;
export const trigger = (dag, conf) => api("POST", `dags/${dag}/dagRuns`, { logical_date: null, conf });
export const tasks = async (run) => (await api("GET", `${path(run)}/taskInstances?limit=100`)).task_instances;

export async function value(run, task, key = "return_value", index = -1) {
  return (await api("GET", `${path(run)}/taskInstances/${task}/xcomEntries/${key}?map_index=${index}`))?.value;
}

export async function refuseIfPaused(dag) {
  if ((await api("GET", `dags/${dag}`))?.is_paused) throw new Error(`The ${dag} DAG is paused. Resume it first.`);
}

// The run as it ended. Asking costs the servers time that trials could use, so it grows rarer.
export async function ended(run, meanwhile = async () => {}) {
  for (let looks = 0; ; looks++) {
    const now = await api("GET", path(run));
    if (!now) throw new Error("There is no such run.");
    if (!["queued", "running"].includes(now.state)) return now;
    await meanwhile();
    await pause(Math.min(1 + looks / 20, 10));
  }
}

// The run that this one's asset event started.
export async function startedBy(run, dag) {
  const source = new URLSearchParams({ source_dag_id: run.dag_id, source_run_id: run.dag_run_id });
  for (;;) {
    const { asset_events } = await api("GET", `assets/events?${source}`);
    const started = asset_events.flatMap((event) => event.created_dagruns).find((one) => one.dag_id === dag);
    if (started) return { dag_id: dag, dag_run_id: started.run_id };
    await refuseIfPaused(dag);
    await pause(1);
  }
}

export async function problems(run) {
  if (run.state === "success") return [];
  const failed = (await tasks(run)).filter((task) => task.state === "failed");
  const reasons = await Promise.all(failed.map((task) => value(run, task.task_id, "problem", task.map_index)));
  return reasons.some(Boolean) ? reasons.filter(Boolean) : [run.note ?? "The run was stopped."];
}
