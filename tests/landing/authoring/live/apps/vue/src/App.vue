<script setup>
import { ref } from "vue";

const count = ref(0);
const teas = [
  { name: "Sencha", price: 4 },
  { name: "Assam", price: 3 },
];
</script>

<template>
  <main>
    <h1>🍵 Tea & more</h1>
    <button id="count" @click="count++">{{ count }}</button>
    <p v-if="count > 9">Enough</p>
    <section v-else class="card">
      <h2 class="title">Seen {{ count }} times</h2>
      <ul>
        <li v-for="tea in teas" :key="tea.name">{{ tea.name }}: {{ tea.price.toFixed(2) }}</li>
      </ul>
    </section>
    <p class="note">Fresh</p>
    <p class="note">Fresh</p>
    <p class="note">Fresh</p>
  </main>
</template>

<style scoped>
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
