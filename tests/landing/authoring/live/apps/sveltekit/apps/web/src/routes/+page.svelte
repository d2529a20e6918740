<script>
	let count = $state(0);
	let teas = $state([
		{ name: "Sencha", price: 4 },
		{ name: "Assam", price: 3 },
	]);
	let wish = $state("");
	let dialog;
</script>

<main>
	<h1>🍵 Tea & more</h1>
	<button id="count" onclick={() => count++}>{count}</button>
	<section class="card">
		<h2 class="title">Seen {count} times</h2>
		<ul>
			{#each teas as tea (tea.name)}
				<li>{tea.name}: {tea.price.toFixed(2)}</li>
			{/each}
		</ul>
	</section>
	<p class="note">Fresh</p>
	<p class="note">Fresh</p>
	<p class="note">Fresh</p>
	<div class="basket" class:full={teas.length > 2} style="width: {teas.length * 100}px">
		<input aria-label="Tea" bind:value={wish} />
		<button onclick={() => teas.push({ name: wish, price: 1 })}>Add {wish}</button>
		{#if teas.length > 2}
			{@const last = teas.at(-1)}
			<b title="Last: {last.name}">{last.name}</b>
		{:else}
			<b>Room for more</b>
		{/if}
		{#snippet price(amount)}<i>{amount}</i>{/snippet}
		{#await Promise.resolve(teas.length) then size}{@render price(size)}{/await}
	</div>
	<button id="open" onclick={() => dialog.showModal()}>Help</button>
	<dialog bind:this={dialog}><p class="hint">Steep it</p></dialog>
</main>

<style>
	.card {
		padding: 8px;
		border: 1px solid gray;
	}

	.title {
		color: rgb(20, 20, 20);
	}

	.note {
		font-style: italic;
	}

	@media (max-width: 500px) {
		.card {
			padding: 0;
		}
	}
</style>
