// Next asks the npm registry for its latest version. A test's dev server talks to nobody.
const { fetch } = globalThis;
globalThis.fetch = (resource, ...rest) =>
  /^https?:\/\/(?!127\.0\.0\.1[:/]|localhost[:/])/.test(resource.url ?? resource)
    ? Promise.reject(new TypeError("fetch failed"))
    : fetch(resource, ...rest);
