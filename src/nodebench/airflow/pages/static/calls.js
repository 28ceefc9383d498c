// Requests to Airflow and to the plugin, as the signed-in user.
export const { airflow, root } = document.body.dataset;

// Null if there is no such thing to get.
export async function call(method, url, body, type = "application/json") {
  const headers = { "X-Requested-With": "nodebench", "Content-Type": type };
  const response = await fetch(url, { method, headers, body });
  if (response.ok) return response.json();
  if (response.status === 404 && method === "GET") return null;
  if (response.status === 401) throw new Error("Your login has run out. Reload the page.");
  const { detail } = await response.json().catch(() => ({ detail: response.statusText }));
  if (detail === "Forbidden") throw new Error("Your account may not trigger nodebench's DAGs.");
  throw new Error(typeof detail === "string" ? detail : JSON.stringify(detail));
}

export function api(method, path, body) {
  return call(method, `${airflow}/api/v2/${path}`, body && JSON.stringify(body));
}
