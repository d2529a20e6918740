/** @type {import("next").NextConfig} */
export default {
  // Otherwise a lock file higher up in the repository is taken for the app's root.
  turbopack: { root: import.meta.dirname },
};
