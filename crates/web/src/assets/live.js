// Search as you type, and lists that keep themselves up to date. Both ask for an ordinary page and
// take one part of it, so nothing is rendered here, and every page works without this.

const REFRESH_MS = 2000;
const TYPING_MS = 80;
const PATIENCE_MS = 8000;

const NO_ANSWER = "Cairn does not answer. You may be offline, or it may have stopped.";
const SIGNED_OUT = "You are signed out. Reload the page to sign in.";

/** The address that this page was loaded from. A search from its header shows another for a while. */
const OWN_ADDRESS = location.pathname + location.search;

/**
 * @param {string} address
 * @param {AbortSignal[]} signals
 * @returns {Promise<Document | string>} The page, or why there is none.
 */
async function load(address, ...signals) {
  try {
    const signal = AbortSignal.any([AbortSignal.timeout(PATIENCE_MS), ...signals]);
    const response = await fetch(address, { headers: { "X-Refresh": "1" }, signal });
    if (response.status === 401) return SIGNED_OUT;
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return page.getElementById("menu") ? page : NO_ANSWER;
  } catch {
    return NO_ANSWER;
  }
}

/** @param {string} words */
function alertOf(words) {
  return Object.assign(document.createElement("p"), {
    className: "alert",
    role: "alert",
    textContent: words,
  });
}

/** @param {number} milliseconds */
function pause(milliseconds) {
  return new Promise((resume) => setTimeout(resume, milliseconds));
}

/** @param {HTMLFormElement} form */
function searchWhileTyping(form) {
  const own = document.getElementById("results");
  const target = own ?? document.getElementById("found");
  const page = document.getElementById("page");
  const box = form.querySelector("input");
  if (!target || !page || !box) return;
  let pending = new AbortController();
  let hasEntry = own !== null;
  /** The address that the content stands for, while no search has changed it. */
  let shown = OWN_ADDRESS;

  form.addEventListener("input", async () => {
    pending.abort();
    pending = new AbortController();
    shown = "";
    const { signal } = pending;
    await pause(TYPING_MS);
    const filled = [...new FormData(form)].filter(([, value]) => value !== "");
    const query = new URLSearchParams(filled.map(([name, value]) => [name, `${value}`]));
    const address = `/search?${query}&typing=yes`;
    const isOver = !own && box.value.trim() === "";
    const found = isOver ? null : await load(address, signal);
    if (signal.aborted) return;
    if (typeof found === "string") target.replaceChildren(alertOf(found));
    else target.replaceChildren(...(found?.querySelector("#results, .alert")?.childNodes ?? []));
    // The page is only hidden, so that what was typed into it is there when the search is cleared.
    if (!own) page.hidden = !isOver;
    // The hits get an entry of their own, so that Back from one of them returns here.
    if (hasEntry) history.replaceState(null, "", isOver ? OWN_ADDRESS : address);
    else if (!isOver) history.pushState(null, "", address);
    hasEntry ||= !isOver;
  });

  addEventListener("popstate", () => {
    const address = location.pathname + location.search;
    if (address === shown) return;
    if (own || address !== OWN_ADDRESS) return location.reload();
    pending.abort();
    target.replaceChildren();
    [box.value, page.hidden, hasEntry, shown] = ["", false, false, address];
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

/**
 * Gives `old` the content of `fresh`. The focus stays on its link or button, and what was unfolded
 * stays so.
 * @param {HTMLElement} old
 * @param {HTMLElement} fresh
 */
function renew(old, fresh) {
  /** @param {Element | null} element */
  const nameOf = (element) => element?.getAttribute("href") ?? element?.textContent;
  const stops = () => [...old.querySelectorAll("a, button, summary")];
  const focused = stops().find((stop) => stop === document.activeElement);
  const alike = () => stops().filter((stop) => nameOf(stop) === nameOf(focused ?? null));
  const rank = focused ? alike().indexOf(focused) : -1;
  const unfolded = [...old.querySelectorAll("[open] > summary")].map(nameOf);

  old.replaceChildren(...fresh.childNodes);

  for (const summary of old.querySelectorAll("summary"))
    summary.parentElement?.toggleAttribute("open", unfolded.includes(nameOf(summary)));
  const again = focused && (alike()[rank] ?? alike()[0]);
  if (again instanceof HTMLElement) again.focus({ preventScroll: true });
}

/** @param {HTMLElement} live */
async function stayUpToDate(live) {
  const trouble = alertOf("");
  /** @param {HTMLElement | null} part Its forms' random keys are no news. */
  const contentOf = (part) => part?.innerHTML.replaceAll(/<input type="hidden"[^>]*>/g, "");
  const shown = new Map(["live", "menu"].map((id) => [id, contentOf(document.getElementById(id))]));
  for (;;) {
    await pause(REFRESH_MS);
    if (document.hidden) continue;
    const fresh = await load(OWN_ADDRESS);
    const why = typeof fresh === "string" ? fresh : fresh.getElementById("live") ? "" : NO_ANSWER;
    live.classList.toggle("stale", why !== "");
    trouble.textContent = `${why} What follows may be out of date.`;
    if (why === "") trouble.remove();
    else if (!trouble.isConnected) live.before(trouble);
    if (typeof fresh === "string") continue;
    for (const [id, content] of shown) {
      const [old, now] = [document, fresh].map((page) => page.getElementById(id));
      if (!old || !now || contentOf(now) === content) continue;
      shown.set(id, contentOf(now));
      renew(old, now);
    }
  }
}

// A browser may keep a page for the Back button, which must not outlast the sign-in.
addEventListener("pageshow", async (event) => {
  if (!event.persisted || !document.getElementById("menu")) return;
  document.body.hidden = true;
  if ((await load("/new")) === SIGNED_OUT) location.reload();
  else document.body.hidden = false;
});

for (const form of document.forms) if (form.matches(".finder")) searchWhileTyping(form);
const live = document.getElementById("live");
if (live) await stayUpToDate(live);

export {};
