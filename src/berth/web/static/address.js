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

/** Show a page with a form's values as its params, even if that is the present address. */
export function follow(form, page) {
  const wanted = address(page, null, Object.fromEntries(new FormData(form)));
  if (location.hash === wanted) dispatchEvent(new Event("hashchange"));
  else location.hash = wanted;
}
