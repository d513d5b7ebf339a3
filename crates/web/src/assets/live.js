// Search as you type, and lists that keep themselves up to date. Both ask for an ordinary page and
// take one part of it, so nothing is rendered here, and every page works without this.

const REFRESH_MS = 2000;
const TYPING_MS = 80;

/**
 * @param {string} address
 * @param {AbortSignal} [signal]
 * @returns {Promise<Document>}
 */
async function load(address, signal) {
  const response = await fetch(address, { headers: { "X-Refresh": "1" }, signal: signal ?? null });
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/** @param {HTMLFormElement} form */
function searchWhileTyping(form) {
  const own = document.getElementById("results");
  const target = own ?? document.getElementById("found");
  const page = document.getElementById("page");
  const box = form.querySelector("input");
  if (!target || !page || !box) return;
  let pending = new AbortController();

  form.addEventListener("input", async () => {
    pending.abort();
    pending = new AbortController();
    const { signal } = pending;
    await new Promise((resume) => setTimeout(resume, TYPING_MS));
    const query = new URLSearchParams([...new FormData(form)].map(([name, it]) => [name, `${it}`]));
    const address = `/search?${query}&typing=yes`;
    const found = await load(address, signal).catch(() => null);
    if (!found || signal.aborted) return;
    const results = found.getElementById("results") ?? found.querySelector(".alert, h1");
    target.replaceChildren(...(results?.childNodes ?? []));
    // The page is only hidden, so that what was typed into it is there when the search is cleared.
    if (own) history.replaceState(null, "", address);
    else page.hidden = box.value.trim() !== "";
  });

  document.addEventListener("keydown", (event) => {
    const stops = [box, ...target.querySelectorAll("a")];
    const at = stops.indexOf(/** @type {HTMLAnchorElement} */ (document.activeElement));
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const isTyping = document.activeElement?.matches("input, textarea, select");
    const next = event.key === "/" && !isTyping ? box : at >= 0 && step && stops[at + step];
    if (!next) return;
    event.preventDefault();
    next.focus();
  });
}

async function stayUpToDate() {
  /** @type {Record<string, string | undefined>} */
  const shown = {};
  for (const id of ["live", "menu"]) shown[id] = document.getElementById(id)?.innerHTML;
  for (;;) {
    await new Promise((resume) => setTimeout(resume, REFRESH_MS));
    if (document.hidden) continue;
    const fresh = await load(location.href).catch(() => null);
    document.body.classList.toggle("stale", !fresh?.getElementById("live"));
    for (const id of Object.keys(shown)) {
      const [old, now] = [document, fresh].map((page) => page?.getElementById(id));
      // Replacing what has the keyboard's focus would send the reader back to the top.
      if (!old || !now || now.innerHTML === shown[id] || old.matches(":has(:focus-visible)"))
        continue;
      shown[id] = now.innerHTML;
      old.replaceChildren(...now.childNodes);
    }
  }
}

for (const form of document.forms) if (form.matches(".finder")) searchWhileTyping(form);
if (document.getElementById("live")) await stayUpToDate();

export {};
