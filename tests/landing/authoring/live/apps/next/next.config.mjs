// The tests' packages are above the repository.
export default { devIndicators: false, turbopack: { root: `${import.meta.dirname}/../..` } };
