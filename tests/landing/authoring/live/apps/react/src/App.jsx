import { useState } from "react";
import "./App.css";

const teas = [
  { name: "Sencha", price: 4 },
  { name: "Assam", price: 3 },
];

export default function App() {
  const [count, setCount] = useState(0);
  return (
    <main>
      <h1>🍵 Tea & more</h1>
      <button id="count" onClick={() => setCount(count + 1)}>
        {count}
      </button>
      <section className="card">
        <h2 className="title">Seen {count} times</h2>
        <ul>
          {teas.map((tea) => (
            <li key={tea.name}>
              {tea.name}: {tea.price.toFixed(2)}
            </li>
          ))}
        </ul>
      </section>
      <p className="note">Fresh</p>
      <p className="note">Fresh</p>
      <p className="note">Fresh</p>
    </main>
  );
}
