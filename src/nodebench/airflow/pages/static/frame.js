// The component that Airflow's UI mounts for the Reports page.
const pages = new URL("..", import.meta.url);
const shell = new URL("plugin/reports/", document.baseURI);

// The address bar follows the frame, so that a reload or a login comes back to the same page.
function show(place) {
  if (place.href.startsWith(pages.href)) {
    history.replaceState(history.state, "", shell.href + place.href.slice(pages.href.length));
  }
}

function follow(event) {
  const inside = event.target.contentDocument?.defaultView;
  if (!inside) return;
  if (!inside.location.href.startsWith(pages.href)) return location.reload(); // the login ran out
  show(inside.location);
  inside.addEventListener("moved", () => show(inside.location));
}

function start() {
  const wanted = new URL(pages.href + location.href.slice(shell.href.length));
  return location.href.startsWith(shell.href) && wanted.href.startsWith(pages.href) ? wanted.href : pages.href;
}

globalThis.AirflowPlugin = () => {
  const { createElement, useState } = globalThis.React;
  const [src] = useState(start);
  return createElement("iframe", {
    src,
    title: "Reports",
    onLoad: follow,
    style: { border: 0, width: "100%", height: "100%" },
  });
};
