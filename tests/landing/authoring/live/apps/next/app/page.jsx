import Counter from "./counter";

const teas = [
  { name: "Sencha", price: 4 },
  { name: "Assam", price: 3 },
];

export default function Page() {
  return (
    <main>
      <h1>🍵 Tea & more</h1>
      <Counter />
      <section className="card">
        <h2 className="title">{teas.length} teas</h2>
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
