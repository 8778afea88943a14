// Talking to `erflow review`, and what this tab remembers over a reload.

const token = location.hash.slice(1);
const failure = document.querySelector("#failure");
addEventListener("hashchange", () => location.reload());

export async function call(name, body = {}) {
  const response = await fetch(`api/${name}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error("erflow review is not running. The answers that it took are safe. Start it again to go on.");
  });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { gone: response.status === 410 });
  return response.json();
}

let busy = false;

// One action at a time: a key pressed before the next pair shows must not answer that pair unseen.
export const action = (work) => async (event) => {
  if (busy) return;
  busy = true;
  document.body.ariaBusy = "true";
  try {
    await work(event);
    failure.hidden = true;
  } catch (error) {
    showFailure(error);
  } finally {
    busy = false;
    document.body.ariaBusy = "false";
    dispatchEvent(new Event("acted"));
  }
};

export function showFailure(error) {
  failure.textContent = error.message;
  failure.hidden = false;
}

// Like `call`, but gives null for a reply that a later call has overtaken.
export function latestOnly() {
  let calls = 0;
  return async (name, body) => {
    const mine = ++calls;
    const reply = await call(name, body);
    return mine === calls ? reply : null;
  };
}

export function remembered(name, initial) {
  const key = `${token} ${name}`;
  const value = JSON.parse(sessionStorage.getItem(key)) ?? initial;
  addEventListener("pagehide", () => sessionStorage.setItem(key, JSON.stringify(value)));
  return value;
}
