// What the other modules share: finding elements, fetching pages, and bringing one tree up to date with another.

/**
 * @param {string} selector
 * @param {ParentNode} within
 * @returns {HTMLElement | null}
 */
export function find(selector, within = document) {
  return within.querySelector(selector);
}

/**
 * @param {string} selector
 * @returns {HTMLInputElement[]}
 */
export function inputs(selector) {
  return [...document.querySelectorAll(selector)].filter((element) => element instanceof HTMLInputElement);
}

/**
 * A cookie for the console's pages alone.
 * @param {string} name
 * @param {string} value
 * @param {number} seconds
 */
export function setCookie(name, value, seconds = 365 * 24 * 3600) {
  const path = new URL(document.baseURI).pathname.replace(/(.)\/$/, "$1");
  document.cookie = `${name}=${encodeURIComponent(value)}; Path=${path}; Max-Age=${seconds}; SameSite=Lax`;
}

/** @param {number} milliseconds */
export function sleep(milliseconds) {
  return new Promise((wake) => setTimeout(wake, milliseconds));
}

/** A hidden tab asks for nothing, since a browser has only six connections to a host. */
export async function untilVisible() {
  while (document.hidden) {
    await new Promise((shown) => document.addEventListener("visibilitychange", shown, { once: true }));
  }
}

/**
 * The page at an address, or `null` if the center gave none. A session that has ended leads to the sign-in page.
 * @param {string} address
 * @param {RequestInit} request
 * @returns {Promise<Document | null>}
 */
export async function load(address, request = {}) {
  try {
    const response = await fetch(address, { ...request, headers: { "tierce-refresh": "1" } });
    // A form keeps what has been typed into it.
    if (response.redirected && !request.body) location.reload();
    if (response.redirected || response.status >= 500 || response.status === 429) return null;
    return new DOMParser().parseFromString(await response.text(), "text/html");
  } catch {
    return null;
  }
}

/**
 * Makes `old` like `fresh`, and keeps the nodes that it can, and with them the focus, the scrolling and what is typed.
 * @param {Element} old
 * @param {Element} fresh
 */
export function morph(old, fresh) {
  if (old.hasAttribute("data-keep")) return;
  // Whether something is unfolded is the reader's to say.
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const wanted = new Set([...fresh.childNodes].map(identity));
  for (const child of [...old.childNodes]) if (!wanted.has(identity(child))) child.remove();

  let next = old.firstChild;
  for (const child of [...fresh.childNodes]) {
    if (next && identity(next) === identity(child)) {
      if (next instanceof Element && child instanceof Element) morph(next, child);
      else if (next.nodeValue !== child.nodeValue) next.nodeValue = child.nodeValue;
      next = next.nextSibling;
    } else {
      old.insertBefore(child, next);
    }
  }
  while (next) {
    const surplus = next;
    next = next.nextSibling;
    surplus.remove();
  }
}

/** @param {Node} node */
function identity(node) {
  // A form's `id` property is its field of that name, if it has one.
  return node instanceof Element ? `${node.nodeName}#${node.getAttribute("id")}` : node.nodeName;
}
