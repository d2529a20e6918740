import type { ReactNode } from "react";

// Marks where the layout ends and the page begins, so that a check can tell a blank page.
export default function Template({ children }: { children: ReactNode }) {
  return <div data-page>{children}</div>;
}
