// Requests, and keeping up with what the server knows.

const POLL_MILLISECONDS = 1000;
const STOPPED = "ccbuild review does not answer. Start it again, and leave this page open.";

// Its "state" event carries what has changed. `fault` is why nothing, or not everything, can be saved.
export const server = Object.assign(new EventTarget(), { folder: null, revision: 0, fault: null });

/** A failure `isFinal` if sending the same request later would not help. */
export async function call(path, body) {
  const url = new URL(path, location.origin);
  if (server.folder) url.searchParams.set("folder", server.folder);
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response, answer;
  try {
    response = await fetch(url, body && post);
    answer = await response.json();
  } catch {
    throw new Error(STOPPED);
  }
  if (!response.ok) throw Object.assign(new Error(answer.error), { isFinal: response.status !== 503 });
  return answer;
}

/** With `look`, the server first looks at the files. Resolve to the state, or to null with a fault. */
export async function sync(look = false) {
  const state = await call(`/api/state?since=${server.revision}${look ? "&look" : ""}`).catch((error) => {
    server.fault = error.message;
    server.dispatchEvent(new Event("lost"));
    return null;
  });
  if (state && state.revision >= server.revision) { // an answer that was overtaken holds nothing new
    const isNews = state.revision > server.revision;
    Object.assign(server, { folder: state.folder, revision: state.revision, fault: state.fault });
    server.dispatchEvent(new CustomEvent("state", { detail: { ...state, isNews } }));
  }
  return state;
}

export async function keepUp(afterEach) {
  for (let isFirst = true; ; isFirst = false) {
    const state = (isFirst || !document.hidden) && (await sync(true));
    if (state) afterEach();
    await new Promise((resolve) => setTimeout(resolve, state?.busy ? 50 : POLL_MILLISECONDS));
  }
}
