import { call, root } from "./calls.js";

for (const button of document.querySelectorAll("[data-post]")) {
  button.onclick = () =>
    call("POST", `${root}/${button.dataset.post}`).then(
      () => location.reload(),
      (error) => (document.getElementById("problem").textContent = error.message),
    );
}
