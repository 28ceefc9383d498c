// Upload, see what was read, benchmark. The address holds the run, so a reload goes on from where it was.
import { call, root } from "./calls.js";
import * as runs from "./runs.js";

const part = (id) => document.getElementById(id);
const [files, study] = [part("files"), part("study")];
const known = JSON.parse(files.dataset.known);
const nameField = files.elements.namedItem("name");
const FILE_FIELDS = ["source", "labels", "features"];

// The form of the run that read the files.
let inspected = null;

const say = (text) => (part("progress").textContent = text);

function link(text, href) {
  part("links").append(Object.assign(document.createElement("a"), { textContent: text, href, target: "_top" }));
}

async function working(work) {
  const buttons = document.querySelectorAll("button");
  buttons.forEach((button) => (button.disabled = true));
  part("problem").textContent = part("links").textContent = "";
  part("verdict").hidden = true;
  try {
    await work();
  } catch (error) {
    part("problem").textContent = error.message;
  }
  say("");
  buttons.forEach((button) => (button.disabled = false));
}

async function uploaded() {
  const chosen = FILE_FIELDS.map((field) => [field, files.elements[field].files[0]]).filter(([, file]) => file);
  for (const [, file] of chosen) {
    if (file.size > Number(files.dataset.limit)) throw new Error(`${file.name} is over the size limit.`);
  }
  const conf = { labels: null, features: null };
  for (const [field, file] of chosen) {
    say(`Uploading ${file.name}…`);
    const url = `${root}/uploads?${new URLSearchParams({ name: file.name })}`;
    const kept = await call("PUT", url, file, "application/octet-stream");
    Object.assign(conf, { [field]: kept.location, sent_from: kept.sent_from });
  }
  return conf;
}

function readOptions() {
  const filledIn = [...files.elements.read_options.elements].filter((field) => field.value);
  return Object.fromEntries(filledIn.map((field) => [field.name, field.value]));
}

async function start(conf) {
  await runs.refuseIfPaused(known.ingest);
  const run = await runs.trigger(known.ingest, conf);
  history.replaceState(null, "", `?${new URLSearchParams({ run: run.dag_run_id })}`);
  dispatchEvent(new Event("moved"));
  await follow(run);
}

async function follow(started) {
  say("Reading and validating…");
  const run = await runs.ended(started);
  if (run.state !== "success") {
    const problems = await runs.problems(run);
    const page = await runs.value(run, "ingest", "validation_page");
    if (page) link("Validation page", `${root}/validation?${new URLSearchParams({ of: page })}`);
    link("The run in Airflow", runs.address(run));
    throw new Error(problems.join("\n"));
  }
  if (!run.conf.inspect_only) return followBenchmark(await runs.startedBy(run, known.benchmark));
  inspected = run.conf;
  part("summary").textContent = await runs.value(run, "ingest", "summary");
  part("read").hidden = false;
  part("read").scrollIntoView();
}

async function sayProgress(run) {
  const tasks = await runs.tasks(run);
  const groups = tasks.filter((task) => task.map_index >= 0);
  const done = groups.filter((task) => ["success", "failed"].includes(task.state));
  const running = groups.filter((task) => task.state === "running").map((task) => task.rendered_map_index);
  if (tasks.some((task) => task.state === "up_for_reschedule")) say("Waiting for another run to end…");
  else if (tasks.some((task) => task.task_id === "report" && task.state)) say("Writing the report…");
  else if (groups.length) say(`${done.length} of ${groups.length} groups of trials are done. ${running.join(", ")}`);
  else say("Planning…");
}

async function followBenchmark(started) {
  files.hidden = study.hidden = true;
  link("The run in Airflow", runs.address(started));
  const run = await runs.ended(started, () => sayProgress(started));
  const report = await runs.value(run, "report");
  if (report) {
    part("verdict").querySelector("p").textContent = [...report.verdict, ...report.published].join("\n");
    part("verdict").hidden = false;
    link("Report", `${root}/${report.key}`);
  }
  part("problem").textContent = (await runs.problems(run)).join("\n");
}

files.elements.source.onchange = ({ target }) => {
  const stem = target.files[0]?.name.split(".")[0] ?? "";
  nameField.value ||= stem.replace(/[^A-Za-z0-9_]+/g, "-").replace(/^[-_]+/, "").slice(0, 64);
};

files.onchange = () => {
  part("taken").hidden = !known.datasets.includes(nameField.value);
  part("read").hidden = true;
};

files.onsubmit = (event) => {
  event.preventDefault();
  part("read").hidden = true;
  working(async () =>
    start({
      ...(await uploaded()),
      name: nameField.value,
      direction: files.elements.direction.value,
      accept_changes: files.elements.accept_changes.checked,
      read_options: { ...readOptions(), copy_of: `upload of ${nameField.value}` },
      inspect_only: true,
    }),
  );
};

study.onsubmit = (event) => {
  event.preventDefault();
  const form = new FormData(study);
  const chosen = { budget: form.get("budget"), suite: form.get("suite") };
  const ticked = { tasks: form.getAll("tasks"), methods: form.getAll("methods") };
  working(async () => {
    await runs.refuseIfPaused(known.benchmark);
    await start({ ...inspected, ...chosen, ...ticked, inspect_only: false });
  });
};

const earlier = new URLSearchParams(location.search).get("run");
if (earlier) working(() => follow({ dag_id: known.ingest, dag_run_id: earlier }));
