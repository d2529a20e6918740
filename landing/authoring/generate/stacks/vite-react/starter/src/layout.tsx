import type { ReactNode } from "react";
import { Navigation } from "@/components/navigation";
import site from "@/content/site.json";

export default function Layout({ children }: { children: ReactNode }) {
  return (
    <div className="flex min-h-dvh flex-col">
      <Navigation />
      <main className="flex-1">{children}</main>
      <footer className="border-t border-line">
        <p className="mx-auto max-w-6xl px-6 py-8 text-sm text-muted">{site.name}</p>
      </footer>
    </div>
  );
}
