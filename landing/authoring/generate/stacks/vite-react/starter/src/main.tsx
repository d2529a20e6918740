// Routes by file: /about is src/pages/about/page.tsx.

import type { ComponentType } from "react";
import { createRoot } from "react-dom/client";
import site from "./content/site.json";
import Layout from "./layout";
import "./globals.css";

const pages = import.meta.glob<ComponentType>("./pages/**/page.tsx", { import: "default" });

function NotFound() {
  return <h1 className="px-6 py-32 text-center text-3xl">There is no such page.</h1>;
}

async function start() {
  const folder = location.pathname.replace(/\/$/, "");
  const load = pages[`./pages${folder}/page.tsx`];
  const Page = load ? await load() : NotFound;
  const title = site.pages.find(({ route }) => route === folder)?.title;
  document.title = title ? `${title} · ${site.name}` : site.name;
  document.documentElement.lang = site.language;
  // data-page marks where the layout ends, so that a check can tell a blank page.
  createRoot(document.getElementById("root")!).render(
    <Layout>
      <meta name="description" content={site.summary} />
      <div data-page>
        <Page />
      </div>
    </Layout>,
  );
}

start();
