// The component that Airflow's UI mounts for the Reports page.
const page = new URL(".", import.meta.url).href;

globalThis.AirflowPlugin = () =>
  globalThis.React.createElement("iframe", {
    src: page,
    title: "Reports",
    style: { border: 0, width: "100%", height: "100%" },
  });
