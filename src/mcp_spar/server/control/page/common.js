// What every part of the page needs. Whatever a client or a server sent is only ever set as text.

export const $ = (id) => document.getElementById(id);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const span = (className, textContent) => element("span", { className, textContent });

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// A body that is text goes as it is, so that the server can name the line of a mistake in it.
export async function api(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  const text = typeof body === "string" ? body : JSON.stringify(body);
  const reply = await fetch(`api/${path}`, { method, headers, body: text });
  const value = await reply.json();
  if (!reply.ok) throw new Error(value.error);
  return value;
}
