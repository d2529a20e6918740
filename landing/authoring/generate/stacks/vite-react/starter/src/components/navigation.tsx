import site from "@/content/site.json";

export function Navigation() {
  return (
    <header className="mx-auto flex w-full max-w-6xl flex-wrap items-center justify-between gap-x-8 px-6 py-4">
      <a href={site.pages[0].route} className="min-w-0 py-2 font-display text-lg font-semibold">
        {site.name}
      </a>
      <nav aria-label="Main" className="flex min-w-0 flex-wrap gap-x-6">
        {site.pages.map(({ route, title }) => (
          <a
            key={route}
            href={route}
            aria-current={route === location.pathname ? "page" : undefined}
            className="min-w-0 py-2 text-muted decoration-accent underline-offset-8 hover:text-foreground aria-[current]:text-foreground aria-[current]:underline"
          >
            {title}
          </a>
        ))}
      </nav>
    </header>
  );
}
