// A view's whole state is its address, `#/page/name?params`, so every view can be shared.

export const queryOf = (params) =>
  new URLSearchParams(Object.entries(params).filter(([, value]) => value));

export function address(page, name, params = {}) {
  const query = String(queryOf(params));
  return `#/${page}${name ? `/${encodeURIComponent(name)}` : ""}${query ? `?${query}` : ""}`;
}

export function here() {
  const [, page, name, query] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/);
  // Unlike decodeURIComponent, this does not throw at a stray percent sign.
  const decoded = new URLSearchParams(`name=${name.replace(/[+&]/g, encodeURIComponent)}`);
  return {
    page,
    name: decoded.get("name"),
    params: Object.fromEntries(new URLSearchParams(query)),
  };
}

/** The address at which each page's list was last shown, filters and all. */
export const lastListed = new Map();

export const redraw = () => dispatchEvent(new Event("hashchange"));
export const valuesOf = (form) => Object.fromEntries(new FormData(form));

/** Change the address without drawing, and without a new entry in the history. */
export const rewrite = (wanted) => history.replaceState(history.state, "", wanted);

/** Show an address, even if it is the present one. */
export function go(wanted, { replace = false } = {}) {
  if (replace) rewrite(wanted);
  if (replace || location.hash === wanted) redraw();
  else location.hash = wanted;
}
