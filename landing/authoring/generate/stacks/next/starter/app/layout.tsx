import type { Metadata } from "next";
import type { ReactNode } from "react";
import { Navigation } from "@/components/navigation";
import site from "@/content/site.json";
import "./globals.css";

export const metadata: Metadata = { title: site.name, description: site.summary };

export default function Layout({ children }: { children: ReactNode }) {
  return (
    <html lang={site.language}>
      <body className="flex min-h-dvh flex-col">
        <Navigation />
        <main className="flex-1">{children}</main>
        <footer className="border-t border-line">
          <p className="mx-auto max-w-6xl px-6 py-8 text-sm text-muted">{site.name}</p>
        </footer>
      </body>
    </html>
  );
}
